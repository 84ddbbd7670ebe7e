"""All that a program may rely on, a line to each function, command, route and table of settings.

To pin what has been added: python tests/promises/surface.py > tests/promises/surface.txt
"""

import inspect

import typer
from fastapi import FastAPI

import rather
from rather.cli.main import app
from rather.control.config.config import Config
from rather.control.policies.policy import Policy
from rather.control.rewards.ensemble import RewardEnsemble
from rather.settings import Settings
from rather.text.reward_model import TextRewardModel
from rather.text.settings import PolicySettings, RewardSettings
from rather.web import owner, rating
from rather.web.app import API, pages


def surface():
    """A name's words are its parameters, flags or fields. Those that a caller must give end in "!"."""
    settings = {"settings": Config, "text policy settings": PolicySettings, "text reward settings": RewardSettings}
    tables = {name: list(fields(table)) for name, table in settings.items()}
    return dict(functions()) | dict(commands(typer.main.get_command(app), "rather")) | dict(routes()) | tables


def functions():
    found = {f"{each.__name__}.{name}": getattr(each, name) for each in (rather, rather.text) for name in each.__all__}
    found |= {f"rather.Run.{name}": each for name, each in vars(rather.Run).items() if not name.startswith("_")}
    found |= {"policy": Policy.__call__, "reward": RewardEnsemble.__call__, "text reward.score": TextRewardModel.score}
    never_made_by_users = (rather.RatherError, rather.Learner, rather.Policy)
    for name, each in found.items():
        takes_parameters = callable(each) and each not in never_made_by_users
        parameters = inspect.signature(each).parameters.values() if takes_parameters else []
        yield name, [word(place, parameter) for place, parameter in enumerate(parameters)]


def word(place, parameter):
    if parameter.kind is parameter.VAR_KEYWORD:
        return "**"
    position = "" if parameter.kind is parameter.KEYWORD_ONLY else f"{place}="
    return position + parameter.name + "!" * (parameter.default is parameter.empty)


def commands(command, name):
    yield name, [flag + "!" * each.required for each in command.params for flag in each.opts + each.secondary_opts]
    for verb, each in getattr(command, "commands", {}).items():
        yield from commands(each, f"{name} {verb}")


def routes():
    yield from ((f"GET {route.path}", []) for route in pages.routes)
    api = FastAPI()
    for router in (rating.router, owner.router):
        api.include_router(router, prefix=API)
    schema = api.openapi()
    for path, methods in schema["paths"].items():
        for method, route in methods.items():
            words = [each["name"] + "!" * each["required"] for each in route.get("parameters", [])]
            yield f"{method.upper()} {path}", words
    for name, body in schema["components"]["schemas"].items():
        if "ValidationError" not in name:  # FastAPI's own, which is never sent
            yield f"JSON {name}", [field + "!" * (field in body.get("required", [])) for field in body["properties"]]


def fields(table):
    for name, field in table.model_fields.items():
        inner = fields(type(field.default)) if isinstance(field.default, Settings) else []
        yield from [f"{name}.{each}" for each in inner] or [name]


if __name__ == "__main__":
    for name, words in surface().items():
        print(f"{name}:", *words)
