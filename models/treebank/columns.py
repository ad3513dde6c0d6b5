"""The kinds of annotation that `--column` can audit: the dependency tree, or one label of each word."""

TREE, ENTITIES, ROLES = "tree", "ner", "srl"
TAGS = ("upos", "xpos")

_NAMES = {name: name for name in (TREE, ENTITIES, ROLES, *TAGS)} | {"deprel": TREE, "head": TREE}


def column_named(name: str) -> str:
    """Return the canonical name of a column. An unknown name is taken for a feature in FEATS, like Number."""
    return _NAMES.get(name.strip().lower(), name.strip())


def is_feature(column: str) -> bool:
    """Return whether the column is a morphological feature in FEATS."""
    return column not in _NAMES


def kind_of(column: str) -> str:
    """Return the `kind` of the findings in a column other than the tree: entity, role, feature or tag."""
    return {ENTITIES: "entity", ROLES: "role"}.get(column, "feature" if is_feature(column) else "tag")


def without_prefix(label: str, column: str) -> str:
    """Strip the BIO prefix from an entity tag, so that O gives "". Labels of other columns are unchanged."""
    return label[2:] if column == ENTITIES else label


def label_pattern(column: str) -> str:
    """Return the regular expression of a valid label, which both `apply` and the review page check."""
    patterns = {TREE: r"(?!_$)[^\s|]+", ENTITIES: r"\S+(?: \S+)*"}
    return patterns.get(column, r"[^\s|=]+" if is_feature(column) else r"\S+")
