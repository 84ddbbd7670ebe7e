"""What is asked of people, whatever the items are."""

from pydantic import Field

from rather.settings import Settings


class QuerySettings(Settings):
    """The goal, and how queries are shared out."""

    ask: str = Field("", max_length=500, description="the goal, shown above the items")
    instructions: str = Field("", max_length=20_000, description="longer guidance for raters")
    k: int = Field(2, ge=2, le=6, description="items in a choice or a ranking")
    overlap: float = Field(0.1, ge=0, le=1, description="the share of queries that go to two raters")
    lease_seconds: float = Field(120, gt=0, description="how long a query is kept for one rater")
    queue: int = Field(4, ge=1, le=10_000, description="queries kept ready")
