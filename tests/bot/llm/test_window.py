"""Long conversations with servers whose windows are small."""

import json
from itertools import pairwise

from pydantic_ai import Agent, ToolOutput

from bot.config.settings import Settings
from bot.llm.provider import connect
from bot.llm.window import ContextWindow
from tests.support.scripted_model import ScriptedModel, call

READS = 12
TOO_LONG = (400, {"code": "context_length_exceeded", "message": "Too long."})


def tokens(request):
    return len(json.dumps(request["messages"])) // 4


def reading(request):
    done = sum(message["role"] == "tool" for message in request["messages"])
    return [call("read", page=done + 1) if done < READS else call("done", response=1)]


async def converse(answer=reading, count=tokens, **more):
    def read(page: int) -> str:
        return f"Page {page}\n{'the ' * 1000}"

    with ScriptedModel(answer, count=count) as server:
        settings = Settings(model="small", model_base_url=server.url, **more)
        model = connect(settings)
        window = ContextWindow(settings, model)
        output = ToolOutput(int, name="done")
        async with Agent(model, tools=[read], output_type=output, capabilities=[window]) as agent:
            assert (await agent.run("The task.")).output == 1
    return server, window


async def test_old_results_are_trimmed_seldom_and_before_the_window_fills():
    server, window = await converse(model_context_tokens=12_000)

    assert all(tokens(sent) + sent["max_tokens"] <= 12_000 for sent in server.requests)
    task, oldest, *_, newest = server.told()
    assert (task, oldest[:30]) == ("The task.", "Page 1\n[The rest was removed t")
    assert len(newest) > 4000
    sent = [request["messages"] for request in server.requests]
    cache_misses = sum(after[: len(before)] != before for before, after in pairwise(sent))
    assert cache_misses == 2
    assert window.cut is None


async def test_a_window_is_learned_from_a_refusal():
    server, _ = await converse(lambda sent: TOO_LONG if tokens(sent) > 6000 else reading(sent))
    assert sum(tokens(sent) > 6000 for sent in server.requests) == 1


async def test_a_window_is_learned_from_a_prompt_that_was_cut_without_a_word():
    server, window = await converse(count=lambda sent: min(tokens(sent), 6000))
    assert "cut a prompt to 6,000 tokens" in window.cut
    assert tokens(server.requests[-1]) < 6000
