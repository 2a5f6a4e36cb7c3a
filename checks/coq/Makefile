# `make` checks every proof. It needs Debian's coq, libcoq-coquelicot and libcoq-interval.
all: CoqMakefile
	$(MAKE) -f CoqMakefile

CoqMakefile: _CoqProject $(wildcard *.v)
	coq_makefile -f _CoqProject $(wildcard *.v) -o $@

.PHONY: all
