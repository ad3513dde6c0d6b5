"""The function words of English, and the pieces of its contractions."""

FUNCTION_WORDS = frozenset(
    """a about additionally after all also although am an and another any are aren as at be because been
    before being both but by can cannot could couldn d did didn do does doesn doing don during each either
    finally for from furthermore had hadn has hasn have haven having he her here hers herself him himself
    his how however i if in into is isn it its itself just ll m may me meanwhile might mine moreover must
    my neither no nor not of off on onto or other our ours out over re s shall she should shouldn so some
    such t than that the their theirs them themselves then there therefore these they this those though
    through thus to too up upon us ve very was wasn we were weren what when where whereas whether which
    while who whom whose why will with within would wouldn yes yet you your yours""".split()
)
