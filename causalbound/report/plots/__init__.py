"""Figures of results. Matplotlib is imported only when one is drawn.

A command's own part is `draw(result, canvas)`, in the module of this package that has its name.
"""

FORMATS = (".png", ".svg", ".pdf")
# In each file's metadata. Only a file that has it is ever replaced.
CREATOR = "causalbound --plot"
