"""Plans in JavaScript. Quoted TypeScript is read too, and loses its types on the way."""

from bot.investigators.builtin.javascript.language import JavaScriptPlans

__all__ = ["JavaScriptPlans"]
