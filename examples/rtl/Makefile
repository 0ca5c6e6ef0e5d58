# Checks the block against a built checkout of goldref. `make files` and `make calls` run one check each.
ROOT ?= $(abspath ../..)
BUILD ?= $(ROOT)/build
OUT ?= $(BUILD)/rtl

.PHONY: check files calls
check: files calls

files: $(OUT)/Vtestbench
	$(BUILD)/goldref run model.onnxtxt --numerics profile.json --random-inputs 1 --shape x=1x16x32x32 \
	  --dump all --accumulators --format hex --layout nhwc -o $(OUT)/vectors
	$< +vectors=$(OUT)/vectors

calls: $(OUT)/Vtestbench
	$< +model=model.onnxtxt +profile=profile.json

# The simulation is short, so optimizing it would take longer than it saves.
$(OUT)/Vtestbench: testbench.sv mac_requantize.sv golden.cc
	verilator --binary -Wall --Mdir $(OUT) -MAKEFLAGS 'OPT_FAST=-O0 OPT_GLOBAL=-O0' $(abspath $^) \
	  -CFLAGS '-std=c++23 -I$(ROOT)/include' -LDFLAGS '-L$(BUILD) -Wl,-rpath,$(BUILD) -lgoldref'
