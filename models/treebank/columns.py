"""The kinds of annotation that `--column` can audit: the dependency tree, or one label of each word."""

TREE, ENTITIES, ROLES = "tree", "ner", "srl"
TAGS = ("upos", "xpos")

_NAMES = {name: name for name in (TREE, ENTITIES, ROLES, *TAGS)} | {"deprel": TREE, "head": TREE}


def column_named(name: str) -> str:
    """Normalise a `--column` value: "UPOS" gives "upos", and "deprel" or "head" gives "tree".

    An unknown name, such as "Number", is assumed to be a morphological feature, and keeps its case.
    """
    return _NAMES.get(name.strip().lower(), name.strip())


def is_feature(column: str) -> bool:
    """Return whether a `--column` value names a morphological feature, such as "Number" or "Case".

    Any value that is not a built-in name, such as "tree" or "upos", counts as one.
    """
    return column not in _NAMES


def kind_of(column: str) -> str:
    """Return what a `--column` other than "tree" annotates: "entity", "role", "feature" or "tag"."""
    return {ENTITIES: "entity", ROLES: "role"}.get(column, "feature" if is_feature(column) else "tag")


def without_prefix(label: str, column: str) -> str:
    """Return the type in an entity tag: "B-PER" gives "PER", and "O" gives "".

    `column` is the kind of annotation. Unless it is "ner", the label is returned unchanged.
    """
    return label[2:] if column == ENTITIES else label


def label_pattern(column: str) -> str:
    """Return the regular expression for a valid label of the annotation `column`, such as "upos".

    The HTML review page and the `treebank apply` command both check a reviewer's new labels against it.
    """
    patterns = {TREE: r"(?!_$)[^\s|]+", ENTITIES: r"\S+(?: \S+)*"}
    return patterns.get(column, r"[^\s|=]+" if is_feature(column) else r"\S+")
