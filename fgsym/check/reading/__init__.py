"""From LaTeX, Markdown, text or sympy to chains of parsed claims."""
