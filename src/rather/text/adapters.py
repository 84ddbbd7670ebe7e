"""Opens a PEFT adapter as the plain model that it amounts to."""

import warnings
from contextlib import nullcontext
from typing import Any

from transformers.utils import find_adapter_config_file, has_file

from rather.errors import import_extra

HEADS = ("score.weight", "classifier.weight", "classifier.out_proj.weight")  # a classifier's last layer


class Adapter:
    """The weights that PEFT saved in a folder or on the hub, and the names of what goes with them."""

    def __init__(self, source: str) -> None:
        self._source, self._peft = source, import_extra("peft", "text")
        self._config = self._peft.PeftConfig.from_pretrained(source)
        self._config.task_type = None  # so that one made for a policy can start a reward model
        weights = self._peft.load_peft_weights(source, device="cpu")
        self.weights = {name.removeprefix("base_model.model."): each for name, each in weights.items()}
        self.base: str = self._config.base_model_name_or_path
        self.tokenizer = source if has_file(source, "tokenizer_config.json") else self.base
        heads = [self.weights[name] for name in HEADS if name in self.weights]
        self.options = {"num_labels": len(heads[0])} if heads else {}

    @classmethod
    def at(cls, source: str) -> "Adapter | None":
        return cls(source) if find_adapter_config_file(source) else None

    def merged_into(self, model: Any, new_head: bool) -> Any:
        """With `new_head`, a saved head of another size is dropped."""
        with warnings.catch_warnings(action="ignore", category=UserWarning) if new_head else nullcontext():
            adapted = self._peft.PeftModel.from_pretrained(
                model, self._source, config=self._config, torch_device="cpu", ignore_mismatched_sizes=new_head
            )
        return adapted.merge_and_unload().requires_grad_()
