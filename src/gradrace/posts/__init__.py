"""The two posts, from their experiments to our verdicts.

- experiments.py plans the studies that conf/experiment/ pins, with the rules of variants.py.
- claims.py checks what the posts say against those runs, which evidence.py looks up.
- figures.py draws the posts' figures, and report.py puts each beside its claims.
"""
