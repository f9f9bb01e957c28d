# make, make run [Q="..."], make test [TESTS=...] [SANITIZE=1], make lint, make bench [BENCH=NAME] [ARGS="..."]
BUILD := build$(if $(SANITIZE),-sanitize)
ENV := tools/env

.PHONY: all run test lint bench clean

all:
	@$(ENV) tools/build $(BUILD) $(TARGETS)

run: all
	@$(ENV) tools/demo

test: all
	@HEARTH_BUILD=$(BUILD) $(ENV) pytest $(or $(TESTS),--numprocesses auto --dist loadfile)

lint: all
	@tools/lint

bench: all
	@$(ENV) python bench/$(or $(BENCH),depth).py $(ARGS)

clean:
	rm -rf build build-sanitize
