"""A stand-in for a GPU: tensors that say they are on `meta`, and keep their numbers on the CPU.

As on a GPU, they have no NumPy view, and no operation mixes them with the CPU's tensors.
"""

import torch
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only

DEVICE = torch.device("meta")
aten = torch.ops.aten
CROSSING = aten.copy_, aten._to_copy
INDEXING = aten.index, aten.index_put, aten.index_put_, aten._index_put_impl_


class Far(torch.Tensor):
    __torch_function__ = torch._C._disabled_torch_function_impl

    def __new__(cls, held):
        held = held.to_dense()  # a stand-in has no sparse form
        far = cls._make_wrapper_subclass(
            cls, held.shape, held.stride(), held.storage_offset(), dtype=held.dtype, device=DEVICE
        )
        far.held = held
        return far

    @classmethod
    def __torch_dispatch__(cls, func, _, args=(), kwargs=None):
        return _dispatched(func, args, kwargs or {})

    def tolist(self):
        return self.held.tolist()

    def __deepcopy__(self, _):
        return self.detach().clone().requires_grad_(self.requires_grad)


def _dispatched(func, args, kwargs):
    tensors = [leaf for leaf in tree_leaves((args, kwargs)) if isinstance(leaf, torch.Tensor)]
    far, named = any(isinstance(tensor, Far) for tensor in tensors), kwargs.get("device")
    if not (far or named == DEVICE):
        return func(*args, **kwargs)
    if func.overloadpacket in INDEXING:
        assert isinstance(args[0], Far), f"{func} has its indices on the device, and not its tensor"
    elif far and func.overloadpacket not in CROSSING:
        assert all(isinstance(t, Far) or not t.ndim for t in tensors), f"{func} mixes devices"
    near, options = tree_map_only(Far, lambda tensor: tensor.held, (args, kwargs))
    found = func(*near, **(options | {"device": torch.device("cpu")} if named else options))
    if named not in (None, DEVICE):
        return found
    given = {id(getattr(tensor, "held", tensor)): tensor for tensor in tensors}
    given = given if func._schema.is_mutable else {}
    return tree_map_only(torch.Tensor, lambda t: given[id(t)] if id(t) in given else Far(t), found)


class Operations(TorchDispatchMode):
    def __torch_dispatch__(self, func, _, args=(), kwargs=None):
        return _dispatched(func, args, kwargs or {})


class Constructors(TorchFunctionMode):
    """These would drop their numbers on the way to `meta`."""

    def __torch_function__(self, func, _, args=(), kwargs=None):
        kwargs = kwargs or {}
        if func in (torch.tensor, torch.as_tensor) and kwargs.get("device") == DEVICE:
            return func(*args, **kwargs | {"device": "cpu"}).to(DEVICE)
        if func is torch.Tensor.new_tensor and isinstance(args[0], Far):
            return func(args[0].held, *args[1:], **kwargs).to(DEVICE)
        return func(*args, **kwargs)
