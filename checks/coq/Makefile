# `make` checks Theorem 3.1 in Coq. It needs rposat, and Debian's coq, libcoq-coquelicot and libcoq-interval.
export PATH := $(PATH):$(abspath ../../.venv/bin)
SOURCES := $(wildcard *.v)

all: exported-chain/checked CoqMakefile
	$(MAKE) -f CoqMakefile -j$(shell nproc)
	$(MAKE) only-standard-axioms
	@echo "Coq has checked both claims of Statement.v."

# The chain's links are exported from Python, which is the one source of their constants.
exported-chain/checked: $(shell find ../../rposat -name '*.py' -o -name '*.v')
	rm -f $@
	env rposat audit --coq exported-chain
	touch $@

CoqMakefile: _CoqProject $(SOURCES) exported-chain/checked
	coq_makefile -f _CoqProject -docroot RpoSat $(SOURCES) -o $@

# Each assumption opens a line of Coq's answer, and the lines of its type are indented.
only-standard-axioms: assumptions.out axioms.txt
	@cat $<
	@test -s $< && { grep -o '^[^ ]*' $< | grep -vxFf axioms.txt; test $$? = 1; }

.PHONY: all only-standard-axioms
