"""Export proofs and chains to Coq, so that the kernel need not be trusted for them.

`write` puts them in a folder, and `check` has Coq check it. The proofs use only Coq's standard library.
What is left to trust is that each theorem states what was meant. `terms`, `text` and `files` write the
statements, and a fault in how a proof is written could only make Coq reject it.

    File         Its job
    terms        sympy's expressions as terms that do not simplify themselves
    text         names, comments, terms and statements in Coq's syntax
    polynomials  expanding terms
    script       the lemmas of one file, and what is in scope
    identities   proofs that two terms are equal
    signs        proofs that a term is at least 0
    rules        a proof for each rule of the kernel
    files        the file of each proof and chain
    project      the folder, and running Coq on it

Every export gets a copy of Identities.v, Support.v and Numbers.v, which hold the lemmas that the proofs use.
"""

from rposat.algebra.coq.project import CoqResult, check, is_installed, refuse_other_files, write

__all__ = ["CoqResult", "check", "is_installed", "refuse_other_files", "write"]
