"""The answer for a model whose sizes are not set: a recursion along a chain, or a product over plates."""

from pathlib import Path

from fgsym.methods.chains import ChainAnswer
from fgsym.methods.plates import PlateAnswer
from fgsym.model.blueprint import Blueprint
from fgsym.plan.question import Question
from fgsym.plan.strands import Strands


def answer(graph: Blueprint, question: Question) -> ChainAnswer | PlateAnswer:
    strands = Strands(graph, question)
    return ChainAnswer(strands) if strands.links_members else PlateAnswer(strands)


def generate(graph: Blueprint, question: Question, templates: Path | None) -> str:
    return answer(graph, question).module(templates)
