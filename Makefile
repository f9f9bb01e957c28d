# make, make run [Q="..."], make test [TESTS=...] [SANITIZE=1|threads], make lint
# make bench [BENCH=NAME] [ARGS="..."], make fuzz [ARGS="..."]
# make install [PREFIX=~/.local] [DESTDIR=...], make package [OUTPUT=FOLDER]
# make windows [ARCH=aarch64] [OUTPUT=FOLDER]
PREFIX := $(HOME)/.local
# They would steer the builds that set up the environment.
unexport PREFIX DESTDIR
BUILD := build$(if $(SANITIZE),-$(if $(filter threads,$(SANITIZE)),threads,sanitize))
ENV := tools/env

.PHONY: all run test lint bench fuzz install package windows clean

all:
	@$(ENV) tools/build $(BUILD) $(TARGETS)

run: all
	@$(ENV) tools/demo

test: all
	@HEARTH_BUILD=$(BUILD) $(ENV) pytest $(or $(TESTS),--numprocesses auto --dist loadfile)

lint: all
	@tools/lint

bench: all
	@for name in $(or $(BENCH),depth day); do $(ENV) python bench/$$name.py $(ARGS) || exit; done

fuzz:
	@$(ENV) tests/fuzz/run $(ARGS)

install:
	@$(ENV) tools/package/run install "$(DESTDIR)$(patsubst ~/%,$(HOME)/%,$(PREFIX))"

package:
	@$(ENV) tools/package/run archive "$(or $(OUTPUT),build)"

windows:
	@$(ENV) tools/windows/env $(or $(ARCH),x86_64) tools/windows/package "$(or $(OUTPUT),build)"

clean:
	rm -rf build build-*
