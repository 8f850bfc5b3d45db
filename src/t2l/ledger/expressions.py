"""Integer expressions as JSON trees, which Python and `js/expressions.js` evaluate alike.

A tree is an integer, a name, or a list `[operator, argument, ...]`. An integer too large for a
JavaScript number travels as a string of digits.
"""

import ast
import math
import operator
from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

import sympy

Tree: TypeAlias = "int | str | list[Any]"


def _exact_quotient(a: int, b: int) -> int:
    if a % b:
        raise ArithmeticError(f"{a}/{b} is not a whole number: wrap it in floor or ceiling")
    return a // b


_OPERATORS: dict[str, Callable[..., int]] = {
    "+": lambda *terms: sum(terms),
    "*": lambda *factors: math.prod(factors),
    "-": operator.sub,
    "^": operator.pow,
    "/": _exact_quotient,
    "//": operator.floordiv,
    "ceil": lambda a, b: -(-a // b),
    "%": operator.mod,
    "min": min,
    "max": max,
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    ">": operator.gt,
    ">=": operator.ge,
    "not": operator.not_,
    "and": lambda *terms: all(terms),
    "or": lambda *terms: next(filter(None, terms), 0),
    "if": lambda condition, yes, no: yes if condition else no,
}

_SYMPY = {sympy.Add: "+", sympy.Mul: "*", sympy.Min: "min", sympy.Max: "max", sympy.Mod: "%"}
_PYTHON: dict[type, str] = {
    ast.Add: "+",
    ast.Sub: "-",
    ast.Mult: "*",
    ast.FloorDiv: "//",
    ast.Mod: "%",
    ast.Eq: "==",
    ast.NotEq: "!=",
    ast.Lt: "<",
    ast.Gt: ">",
    ast.GtE: ">=",
    ast.Not: "not",
    ast.And: "and",
    ast.Or: "or",
}


def evaluate(tree: Tree, sizes: Mapping[str, int]) -> int:
    """The value of a tree. True and false are 1 and 0."""
    if isinstance(tree, list):
        return int(_OPERATORS[tree[0]](*(evaluate(part, sizes) for part in tree[1:])))
    if isinstance(tree, str) and not tree.lstrip("-").isdigit():
        return sizes[tree]
    return int(tree)


def to_json(expression: Any) -> Tree:
    """A sympy expression as a tree. A quotient outside floor or ceiling must come out whole."""
    expression = sympy.sympify(expression, strict=True)
    if expression.is_Integer:
        return int(expression) if abs(expression) < 2**53 else str(expression)
    if expression.is_Symbol:
        return str(expression.name)
    if isinstance(expression, sympy.floor | sympy.ceiling):
        rounding = "//" if isinstance(expression, sympy.floor) else "ceil"
        return [rounding, *map(to_json, expression.args[0].as_numer_denom())]
    numerator, denominator = expression.as_numer_denom()
    if denominator != 1:
        return ["/", to_json(numerator), to_json(denominator)]
    if expression.is_Pow:
        return ["^", *map(to_json, expression.args)]
    if expression.func in _SYMPY:
        return [_SYMPY[expression.func], *map(to_json, expression.args)]
    raise ValueError(f"{expression} is not an integer expression")


def parse(rule: str | int) -> Tree:
    """A rule in Python's syntax, such as `head_dim or H // Nh`, as a tree. Nothing is executed."""

    def convert(node: ast.expr) -> Tree:
        match node:
            case ast.Constant(int(value)):
                return int(value)
            case ast.Name(name):
                return name
            case ast.UnaryOp(op, operand):
                return [_PYTHON[type(op)], convert(operand)]
            case ast.BinOp(left, op, right) | ast.Compare(left, [op], [right]):
                return [_PYTHON[type(op)], convert(left), convert(right)]
            case ast.BoolOp(op, values):
                return [_PYTHON[type(op)], *map(convert, values)]
            case ast.IfExp(condition, yes, no):
                return ["if", convert(condition), convert(yes), convert(no)]
        raise ValueError(f"a rule cannot hold `{ast.unparse(node)}`")

    return convert(ast.parse(str(rule), mode="eval").body)
