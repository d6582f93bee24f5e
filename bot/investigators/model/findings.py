"""What the model hands in. The descriptions are its instructions, and nothing here is trusted."""

from typing import Annotated, Literal

from pydantic import BaseModel, Field

from report_formats.model import ClaimStatus, Recommendation

Sentence = Annotated[str, Field(max_length=600)]
Paragraphs = Annotated[str, Field(max_length=2500)]


class CodeCitation(BaseModel):
    """Lines of a file at the base commit."""

    path: str
    start_line: int
    end_line: int
    reason: Sentence = Field(description="What these lines do that matters. One sentence.")


class Misbehaviour(BaseModel):
    claim: Sentence = Field(description="The reported misbehaviour, as one sentence.")
    quote: Sentence = Field(description="A few words of the issue that report it, verbatim.")
    test: str = Field(description="The test that fails while it exists, named as in the results.")
    error: str = Field(
        description="The class it fails with. AssertionError for a wrong result, panic for a panic."
    )
    message: Sentence = Field(
        "",
        description="A short, stable part of the failure's message, verbatim, that shows this "
        "symptom.",
    )
    actual: Sentence = Field(
        "", description="For a wrong result: as the issue gives it, if it does."
    )


class GroundGiven(BaseModel):
    """Why the behaviour is a fault. The reporter's word alone is no reason."""

    kind: Literal["documentation", "contradiction", "crash", "judgement"] = Field(
        description="documentation: the project's docs, types or tests promise otherwise. "
        "contradiction: the code contradicts itself, or a standard that it says it follows. "
        "crash: an accidental error or hang, on input that the signature and docs allow. "
        "judgement: none of these, but no maintainer would want it."
    )
    reason: Sentence = Field(description="One sentence of at most 15 words.")
    lines: CodeCitation | None = Field(
        None, description="Needed for documentation and contradiction: the lines that say so."
    )
    quote: Sentence = Field("", description="With `lines`: up to 12 words of them, verbatim.")
    looked_for_intent: Sentence = Field(
        description="The docs, tests and history that you searched for a sign that it is meant."
    )


class SubmittedTest(BaseModel):
    run: int = Field(description="The id of the `run_test` of the final test file, at the base.")
    misbehaviours: list[Misbehaviour] = Field(min_length=1, max_length=5)
    control: str | None = Field(
        description="The test in that file that passes with and without the bug. "
        "Null only if the file is one of the project's own, or the built-in investigator's."
    )
    expected: Sentence = Field(description="What the test expects, as one sentence.")
    departures: list[Sentence] = Field(
        [],
        max_length=3,
        description="Where the test's input or steps differ from the report's in a way that could "
        "change the result, in at most 15 words each. Usually none. Calling the code behind a "
        "screen or a command is no departure.",
    )
    same_cause: list[Sentence] = Field(
        [],
        max_length=5,
        description="Reported symptoms that no test shows, but that follow from the tested cause "
        "and end with its fix, such as what a screen shows when its server is wrong. They need "
        "`locations`, and leave the verdict as it is.",
    )
    not_covered: list[Sentence] = Field(
        [],
        max_length=5,
        description="Reported misbehaviours that no test shows, and that would need a fix of "
        "their own. Any makes the verdict PARTIALLY REPRODUCED.",
    )
    intermittent: bool = Field(False, description="The test fails only in some runs.")


class OtherClaim(BaseModel):
    text: Sentence
    status: ClaimStatus
    evidence: Sentence
    runs: list[int] = Field([], description="Ids of the runs that show it.")
    code: list[CodeCitation] = Field([], max_length=3)


class DiffRemark(BaseModel):
    path: str
    line: int = Field(description="On the new side of the diff.")
    text: Sentence


class PullRequestOpinion(BaseModel):
    number: int
    recommendation: Recommendation
    findings: list[DiffRemark] = Field([], max_length=5)


class Submission(BaseModel):
    """Hand in your findings. Code checks them, and sends back what does not hold."""

    conclusion: Literal[
        "reproduced", "as_described", "intended", "already_fixed", "not_reproduced", "inconclusive"
    ]
    summary: Paragraphs = Field(
        description="The TL;DR, in two sentences and at most 35 words: what goes wrong and when, "
        "then why. Detail belongs in `cause`. Say nothing of tests, runs or the fix."
    )
    reproduction: SubmittedTest | None = Field(
        None,
        description="A test of what the reporter wants. Not for inconclusive. For intended, leave "
        "it out only if no test can be written.",
    )
    ground: GroundGiven | None = Field(None, description="Needed for reproduced.")
    claims: list[OtherClaim] = Field(
        [],
        max_length=8,
        description="The issue's other material claims, such as its diagnosis. "
        "One without a run or code is recorded as unverified.",
    )
    cause: Paragraphs = Field(
        "", description="The root cause. For intended: one sentence that quotes what shows it."
    )
    locations: list[CodeCitation] = Field(
        [],
        max_length=5,
        description="The cause's places, best first. For intended: the lines that show it.",
    )
    fix: Paragraphs = Field("", description="The proposed fix, or else the next experiment.")
    fix_run: int | None = Field(None, description="The id of the `try_fix` that turned it green.")
    fix_needs_decision: bool = Field(
        False,
        description="The fix changes a public contract, or picks among reasonable behaviours.",
    )
    pull_requests: list[PullRequestOpinion] = Field(
        [], max_length=5, description="One for each open pull request whose diff you were shown."
    )
    not_tested: list[Sentence] = Field(
        [], max_length=4, description="Limits a maintainer should know."
    )
    questions: list[Sentence] = Field(
        [],
        max_length=2,
        description="If inconclusive: only what the issue lacks, and whose answer would let you "
        "settle it. Nothing about limits of this sandbox.",
    )
