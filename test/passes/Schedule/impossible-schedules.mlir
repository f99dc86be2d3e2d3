// Schedules that cannot run are refused, in the schedule's own words. Each preset
// here differs from the first by one mistake.

// DEFINE: %{lower} = mla-opt %examples/deepseek_v32_prefill.mlir -o /dev/null
// DEFINE: %{options} = target=sm_90a to=placed presets=%s
// RUN: %{lower} --mla-lower='%{options} schedule=sound'
mla_tile.preset "sound" needs [] = <heads = 64, tokens = 32, roles = [
  <"all", warps = 4, steps = [
    query, index, locate to [mask], gather,
    score, mask, softmax, round, accumulate, normalize, output, statistics]>]>

// RUN: not %{lower} --mla-lower='%{options} schedule=misspelt' 2>&1 \
// RUN:   | FileCheck %s --check-prefix=MISSPELT
// MISSPELT: error: role 'all' names 'sofmax', but the stages are statistics.splits, query, index, locate, gather,
mla_tile.preset "misspelt" needs [] = <heads = 64, tokens = 32, roles = [
  <"all", warps = 4, steps = [
    query, index, locate to [mask], gather,
    score, mask, sofmax, round, accumulate, normalize, output, statistics]>]>

// RUN: not %{lower} --mla-lower='%{options} schedule=omitted' 2>&1 \
// RUN:   | FileCheck %s --check-prefix=OMITTED
// OMITTED: error: stage 'statistics.splits' is in no role
mla_tile.preset "omitted" needs [] = <heads = 64, tokens = 32, roles = [
  <"all", warps = 4, steps = [
    query, index, locate to [mask], gather,
    score, mask, softmax, round, accumulate, normalize, output]>]>

// RUN: not %{lower} --mla-lower='%{options} schedule=twice' 2>&1 \
// RUN:   | FileCheck %s --check-prefix=TWICE
// TWICE: error: role 'all' runs 'mask.keys' twice
mla_tile.preset "twice" needs [] = <heads = 64, tokens = 32, roles = [
  <"all", warps = 4, steps = [
    query, index, locate to [mask], gather,
    score, mask, mask, softmax, round, accumulate, normalize, output, statistics]>]>

// RUN: not %{lower} --mla-lower='%{options} schedule=backwards' 2>&1 \
// RUN:   | FileCheck %s --check-prefix=BACKWARDS
// BACKWARDS: error: role 'all' runs 'mask.scores' before 'score', whose result it uses
mla_tile.preset "backwards" needs [] = <heads = 64, tokens = 32, roles = [
  <"all", warps = 4, steps = [
    query, index, locate to [mask], gather,
    mask, score, softmax, round, accumulate, normalize, output, statistics]>]>

// RUN: not %{lower} --mla-lower='%{options} schedule=lead-outside' 2>&1 \
// RUN:   | FileCheck %s --check-prefix=LEAD-OUTSIDE
// LEAD-OUTSIDE: error: role 'all' cannot lead or await 'query', which is outside the token loop
mla_tile.preset "lead-outside" needs [] = <heads = 64, tokens = 32, roles = [
  <"all", warps = 4, steps = [
    query lead 1, index, locate to [mask], gather,
    score, mask, softmax, round, accumulate, normalize, output, statistics]>]>

// RUN: not %{lower} --mla-lower='%{options} schedule=early-await' 2>&1 \
// RUN:   | FileCheck %s --check-prefix=EARLY-AWAIT
// EARLY-AWAIT: error: role 'all' awaits 'score', which is not running at that step
mla_tile.preset "early-await" needs [] = <heads = 64, tokens = 32, roles = [
  <"all", warps = 4, steps = [
    query, index, locate to [mask], gather,
    await score, score, mask, softmax, round, accumulate, normalize, output, statistics]>]>

// RUN: not %{lower} --mla-lower='%{options} schedule=late-await' 2>&1 \
// RUN:   | FileCheck %s --check-prefix=LATE-AWAIT
// LATE-AWAIT: error: step 'mask.scores' comes before step 'await score', whose result it uses
mla_tile.preset "late-await" needs [] = <heads = 64, tokens = 32, roles = [
  <"all", warps = 4, steps = [
    query, index, locate to [mask], gather,
    score, mask, await score, softmax, round, accumulate, normalize, output, statistics]>]>

// RUN: not %{lower} --mla-lower='%{options} schedule=idle-await' 2>&1 \
// RUN:   | FileCheck %s --check-prefix=IDLE-AWAIT
// IDLE-AWAIT: error: stage 'mask.keys' neither multiplies nor sends from registers, so there is nothing to await
mla_tile.preset "idle-await" needs [] = <heads = 64, tokens = 32, roles = [
  <"all", warps = 4, steps = [
    query, index, locate to [mask], gather,
    score, mask, await mask, softmax, round, accumulate, normalize, output, statistics]>]>

// RUN: not %{lower} --mla-lower='%{options} schedule=idle-clause' 2>&1 \
// RUN:   | FileCheck %s --check-prefix=IDLE-CLAUSE
// IDLE-CLAUSE: error: role 'all' has 'score' in registers, but that stage gathers nothing
mla_tile.preset "idle-clause" needs [] = <heads = 64, tokens = 32, roles = [
  <"all", warps = 4, steps = [
    query, index, locate to [mask], gather,
    score in registers, mask, softmax, round, accumulate, normalize, output, statistics]>]>

// RUN: not %{lower} --mla-lower='%{options} schedule=stray-send' 2>&1 \
// RUN:   | FileCheck %s --check-prefix=STRAY-SEND
// STRAY-SEND: error: role 'all' sends 'score' to 'nowhere', which is not one of its stages
mla_tile.preset "stray-send" needs [] = <heads = 64, tokens = 32, roles = [
  <"all", warps = 4, steps = [
    query, index, locate to [mask], gather,
    score to [nowhere], mask, softmax, round, accumulate, normalize, output, statistics]>]>

// RUN: not %{lower} --mla-lower='%{options} schedule=two-gatherers' 2>&1 \
// RUN:   | FileCheck %s --check-prefix=TWO-GATHERERS
// TWO-GATHERERS: error: stage 'gather' moves data, so only one role can run it
mla_tile.preset "two-gatherers" needs [] = <heads = 64, tokens = 32, roles = [
  <"all", warps = 4, steps = [
    query, index, locate to [mask], gather,
    score, mask, softmax, round, accumulate, normalize, output, statistics]>,
  <"other", warps = 4, steps = [gather]>]>

// RUN: not %{lower} --mla-lower='%{options} schedule=few-warps' 2>&1 \
// RUN:   | FileCheck %s --check-prefix=FEW-WARPS
// FEW-WARPS: error: the 2 warps of role 'all' cannot multiply 64x32x576 on 'sm_90a'; wgmma needs 4 warps
mla_tile.preset "few-warps" needs [] = <heads = 64, tokens = 32, roles = [
  <"all", warps = 2, steps = [
    query, index, locate to [mask], gather,
    score, mask, softmax, round, accumulate, normalize, output, statistics]>]>

// RUN: not %{lower} --mla-lower='%{options} schedule=two-layouts' 2>&1 \
// RUN:   | FileCheck %s --check-prefix=TWO-LAYOUTS
// TWO-LAYOUTS: error: role 'all' needs a 'tensor<32xi32>' in two layouts; pass it through a channel
mla_tile.preset "two-layouts" needs [] = <heads = 64, tokens = 32, roles = [
  <"all", warps = 4, steps = [
    query, index, locate, gather,
    score, mask, softmax, round, accumulate, normalize, output, statistics]>]>

// RUN: not %{lower} --mla-lower='%{options} schedule=too-deep' 2>&1 \
// RUN:   | FileCheck %s --check-prefix=TOO-DEEP
// TOO-DEEP: error: the schedule needs {{[0-9]+}} bytes of shared memory, but 'sm_90a' has 232448
mla_tile.preset "too-deep" needs [] = <heads = 64, tokens = 32, roles = [
  <"all", warps = 4, steps = [
    query, index, locate to [mask], gather depth 8,
    score, mask, softmax, round, accumulate, normalize, output, statistics]>]>

// RUN: not %{lower} --mla-lower='%{options} schedule=shallow' 2>&1 \
// RUN:   | FileCheck %s --check-prefix=SHALLOW
// SHALLOW: error: the roles deadlock
mla_tile.preset "shallow" needs [] = <heads = 64, tokens = 32, roles = [
  <"all", warps = 4, steps = [
    query, index lead 1, locate lead 1 depth 2 to [mask], gather lead 1,
    score, mask, softmax, round, accumulate, normalize, output, statistics]>]>
