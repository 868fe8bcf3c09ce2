"""`nnx.BatchNorm` is extended to a minibatch whose slots lie on several devices."""

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx


def pool_batch_statistics(module: nnx.Module, device_axis: str) -> None:
    """Each `nnx.BatchNorm` of the module takes its statistics over all the devices."""
    for _, layer in nnx.iter_modules(module):
        if type(layer) is nnx.BatchNorm:
            layer.__class__, layer.axis_name = _PooledBatchNorm, device_axis


class _PooledBatchNorm(nnx.BatchNorm):
    """Flax averages the devices' means, which is wrong for unequal shares and NaN for an empty one."""

    def __call__(
        self, x: jax.Array, use_running_average: bool | None = None, *, mask: jax.Array | None = None
    ) -> jax.Array:
        if self.use_running_average if use_running_average is None else use_running_average:
            return super().__call__(x, use_running_average=True)
        axes, values = np.delete(np.arange(x.ndim), self.axis).tolist(), x.astype(jnp.float32)
        sums = [each.sum(axes, where=mask) for each in (jnp.ones_like(values), values, values**2)]
        count, total, squares = jax.lax.psum(jnp.stack(sums), self.axis_name)
        mean = total / count
        var = jnp.maximum(squares / count - mean**2, 0)
        running = self.mean[...], self.var[...]
        self.mean[...], self.var[...] = mean, var
        normalized = super().__call__(x, use_running_average=True)
        self.mean[...], self.var[...] = (
            self.momentum * old + (1 - self.momentum) * new
            for old, new in zip(running, (mean, var), strict=True)
        )
        return normalized
