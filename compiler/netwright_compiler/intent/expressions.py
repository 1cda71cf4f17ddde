"""Parameters and arithmetic: `$racks` and `$(ceil(racks / 7))`. No expression reaches `eval`."""

import ast
import contextlib
import math
import operator
import re
import threading
import warnings
from collections.abc import Callable, Iterator, Mapping
from fractions import Fraction
from functools import lru_cache
from typing import Any

from netwright_compiler.base import limits
from netwright_compiler.base.diagnostics import suggest
from netwright_compiler.base.sources import Location
from netwright_compiler.intent.reader import Node
from netwright_compiler.intent.values import TRUTHS, Misread, integer, spans

Value = Fraction | bool | str

_NAME = re.compile(r"\$([A-Za-z_]\w*)", re.ASCII)
_PARSING = threading.Lock()  # neither Python 3.11's `ast.parse` nor the warning filters are thread-safe
_LARGEST = 10**15
_LONGEST = 4096
_ARITHMETIC: dict[type, Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
}
_ORDERS: dict[type, Callable[[Any, Any], bool]] = {
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}
_FUNCTIONS: dict[str, Callable[..., Any]] = {"min": min, "max": max, "ceil": math.ceil, "floor": math.floor}
_HELP = "use numbers, parameters, + - * / // %, comparisons, and, or, not, if-else, min, max, ceil and floor"


class Scope:
    """Parameters, each with the scope that its own value is read in (None for this one)."""

    def __init__(self, params: Mapping[str, "tuple[Node, Scope | None]"], outer: "Scope | None" = None):
        self._params = params
        self._outer = outer
        self._known: dict[str, Node] = {}
        self._open: list[str] = []

    def names(self) -> Iterator[str]:
        yield from self._params
        if self._outer:
            yield from self._outer.names()

    def get(self, name: str) -> Node:
        if name in self._known:
            return self._known[name]
        # A block's `racks: $racks` means the parameter of that name outside it.
        if name not in self._params or (self._open[-1:] == [name] and self._outer):
            if self._outer and name in self._outer.names():
                return self._outer.get(name)
            raise Misread(f"there is no parameter `{name}`", suggest(name, self.names()), "unknown-name")
        if name in self._open:
            raise Misread(f"`{name}` depends on itself", "give it a value", "expression")
        if len(self._open) > limits.PARAMETER_DEPTH:
            cause = f"over {limits.PARAMETER_DEPTH} parameters are defined by one another in a chain"
            raise Misread(cause, "give one of them a value", "limit")
        node, scope = self._params[name]
        self._open.append(name)
        try:
            self._known[name] = (scope or self).expand(node)
        finally:
            self._open.pop()
        return self._known[name]

    def expand(self, node: Node) -> Node:
        """A lone `$name` stands for the parameter's whole value, which may be a list."""
        text = node.value
        if not isinstance(text, str) or "$" not in text:
            return node
        if lone := _NAME.fullmatch(text.strip()):
            return self.get(lone[1])
        expanded = ""
        while (start := text.find("$")) >= 0:
            if named := _NAME.match(text, start):
                value, end = self._text(named[1]), named.end()
            else:
                end = _closing(text, start)
                value = self.evaluate(text[start + 2 : end - 1])
            expanded, text = expanded + text[:start] + value, text[end:]
            if len(expanded) > _LONGEST:
                raise Misread(f"the value grows past {_LONGEST} characters", "shorten it", "limit")
        return Node(expanded + text, node.at, quoted=True)

    def evaluate(self, expression: str) -> str:
        try:
            return _written(self._value(_parsed(expression)))
        except RecursionError:
            raise Misread("the expression is nested too deeply", "split it", "limit") from None

    def origin(self, node: Node) -> Location | None:
        """Where the value that a lone `$name` stands for is written."""
        if isinstance(node.value, str) and (lone := _NAME.fullmatch(node.value.strip())):
            with contextlib.suppress(Misread):  # reported when the value is read, unless it is verbatim
                return self.get(lone[1]).at
        return None

    def _text(self, name: str) -> str:
        value = self.get(name).value
        if isinstance(value, str):
            return value.strip()
        try:
            # A list of members counts as their number, so `racks: [1, 3]` works wherever `racks: 2` does.
            return str(sum(len(span) for item in value for span in spans(str(getattr(item, "value", "")))))
        except ValueError:
            raise Misread(f"`{name}` is not a plain value", f"use ${name} on its own", "expression") from None

    def _value(self, tree: ast.expr) -> Value:
        match tree:
            case ast.Constant(value=bool() | str() as value):
                return value
            case ast.Constant(value=int() | float() as value) if abs(value) < _LARGEST:
                return Fraction(str(value))
            case ast.Name(id=name):
                return TRUTHS[name] if name in ("true", "false") else _typed(self._text(name))
            case ast.UnaryOp(op=ast.USub(), operand=operand):
                return -self._number(operand)
            case ast.UnaryOp(op=ast.Not(), operand=operand):
                return not self._truth(operand)
            case ast.BoolOp(op=op, values=values):
                return (all if isinstance(op, ast.And) else any)(map(self._truth, values))
            case ast.IfExp(test=test, body=body, orelse=otherwise):
                return self._value(body if self._truth(test) else otherwise)
            case ast.Compare(left=left, ops=[ast.Eq() | ast.NotEq() as op], comparators=[right]):
                return (self._value(left) == self._value(right)) == isinstance(op, ast.Eq)
            case ast.Compare(left=left, ops=[op], comparators=[right]) if type(op) in _ORDERS:
                return _ORDERS[type(op)](self._number(left), self._number(right))
            case ast.BinOp(left=left, op=op, right=right) if type(op) in _ARITHMETIC:
                return self._apply(_ARITHMETIC[type(op)], [left, right])
            case ast.Call(func=ast.Name(id=name), args=args, keywords=[]) if name in _FUNCTIONS:
                return self._apply(_FUNCTIONS[name], args)
        raise Misread(f"`{ast.unparse(tree)}` is not allowed in an expression", _HELP, "expression")

    def _apply(self, function: Callable[..., Any], arguments: list[ast.expr]) -> Fraction:
        numbers = [self._number(argument) for argument in arguments]
        try:
            result = Fraction(function(*numbers))
        except ZeroDivisionError:
            raise Misread("the expression divides by zero", "check its parameters", "expression") from None
        except TypeError:
            raise Misread("a function has the wrong number of arguments", _HELP, "expression") from None
        if max(abs(result.numerator), result.denominator) > _LARGEST:
            raise Misread("the expression's value is too large", "check its parameters", "limit")
        return result

    def _number(self, tree: ast.expr) -> Fraction:
        if not isinstance(value := self._value(tree), Fraction):
            cause = f"`{ast.unparse(tree)}` is `{_written(value)}`, which is not a number"
            raise Misread(cause, "give it a number, such as 4", "expression")
        return value

    def _truth(self, tree: ast.expr) -> bool:
        if isinstance(value := self._value(tree), str):
            cause = f"`{ast.unparse(tree)}` is `{value}`, which is neither true nor false"
            raise Misread(cause, "give it true or false", "expression")
        return bool(value)


def _closing(text: str, start: int) -> int:
    depth = 0
    if text[start + 1 : start + 2] == "(":
        for index in range(start + 1, len(text)):
            depth += {"(": 1, ")": -1}.get(text[index], 0)
            if not depth:
                return index + 1
    help = "write $name or $(expression), in quotes if it holds a comma"
    raise Misread("a `$` starts neither a parameter nor a whole expression", help, "expression")


@lru_cache(maxsize=1024)
def _parsed(source: str) -> ast.expr:
    if len(source) > limits.EXPRESSION_LENGTH:
        raise Misread(f"the expression is over {limits.EXPRESSION_LENGTH} characters", "split it", "limit")
    try:
        with _PARSING, warnings.catch_warnings(action="ignore"):
            tree = ast.parse(source.replace("$", "").strip(), mode="eval").body
    except (SyntaxError, ValueError, MemoryError, RecursionError):
        raise Misread(f"`{source}` is not an expression", _HELP, "expression") from None
    if sum(isinstance(node, ast.expr) for node in ast.walk(tree)) > limits.EXPRESSION_TERMS:
        raise Misread(f"the expression has over {limits.EXPRESSION_TERMS} terms", "split it", "limit")
    return tree


def _typed(text: str) -> Value:
    if text.lower() in TRUTHS:
        return TRUTHS[text.lower()]
    if re.fullmatch(r"-?[0-9]{1,15}\.[0-9]{1,15}", text):
        return Fraction(text)
    try:
        return Fraction(integer(text))
    except ValueError:
        return text


def _written(value: Value) -> str:
    if isinstance(value, Fraction):
        return str(value.numerator) if value.denominator == 1 else f"{float(value):.9f}".rstrip("0")
    return str(value).lower() if isinstance(value, bool) else value
