"""Ways to train a policy, behind one interface."""

from rather.text.methods.base import Method
from rather.text.methods.dpo import Dpo
from rather.text.methods.ppo import Ppo
from rather.text.methods.rloo import Rloo

METHODS: dict[str, type[Method]] = {"ppo": Ppo, "rloo": Rloo, "dpo": Dpo}
