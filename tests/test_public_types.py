"""Whatever the reference says is returned can be named as `pc.Something`, as in an annotation."""

import inspect
import re
import sys

import portclust as pc
from tools import generate


def annotations_of(public):
    """Those of a function's result or of a class's documented members, each with its module."""
    if inspect.isclass(public) and public.__name__ not in generate.OPAQUE:
        documented = dict(generate.attributes_of(public))
        for owner in generate.own_classes(public):
            own = inspect.get_annotations(owner)
            yield from ((own[name], owner.__module__) for name in own if name in documented)
        for _, member in generate.members(public):
            yield from annotations_of(getattr(member, "fget", getattr(member, "func", member)))
    elif inspect.isfunction(public) or inspect.ismethod(public):
        yield public.__annotations__.get("return"), inspect.unwrap(public).__module__


def own_types(annotation, module):
    text = annotation.__name__ if inspect.isclass(annotation) else str(annotation)
    for name in re.findall(r"\w+", text):
        found = getattr(sys.modules[module], name, None)
        if inspect.isclass(found) and found.__module__.startswith("portclust"):
            yield found


def test_every_returned_type_is_exported_and_described():
    public = [getattr(pc, name) for name in pc.__all__]
    returned = {t for each in public for found in annotations_of(each) for t in own_types(*found)}
    assert {"Stored", "Explanation", "Tree", "Skill", "Note"} <= {t.__name__ for t in returned}
    assert not {f"{t.__module__}.{t.__name__}" for t in returned if t not in public}
    assert not [t for t in returned if not t.__doc__ or t.__doc__.startswith(f"{t.__name__}(")]
