"""What an audit can be about: the tree, or one label of each word."""

TREE, ENTITIES, ROLES = "tree", "ner", "srl"
TAGS = ("upos", "xpos")

_NAMES = {name: name for name in (TREE, ENTITIES, ROLES, *TAGS)} | {"deprel": TREE, "head": TREE}


def column_named(name: str) -> str:
    """Any other name is that of a feature in FEATS, such as Number."""
    return _NAMES.get(name.strip().lower(), name.strip())


def is_feature(column: str) -> bool:
    return column not in _NAMES


def kind_of(column: str) -> str:
    """What a candidate of a column other than the tree is called."""
    return {ENTITIES: "entity", ROLES: "role"}.get(column, "feature" if is_feature(column) else "tag")


def without_prefix(label: str, column: str) -> str:
    """An entity tag's type, which is empty for O. Any other column's label stays whole."""
    return label[2:] if column == ENTITIES else label


def label_pattern(column: str) -> str:
    """What a label may look like. Python and the review page both read this."""
    patterns = {TREE: r"(?!_$)[^\s|]+", ENTITIES: r"\S+(?: \S+)*"}
    return patterns.get(column, r"[^\s|=]+" if is_feature(column) else r"\S+")
