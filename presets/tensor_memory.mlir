// Schedules for chips whose products go to tensor memory. One warp issues them.
// The roles that read that memory come first, since each warp reaches the quarter
// that its number gives it.

//===- Attention ----------------------------------------------------------===//

// These come after the `warp_mma` schedules, so run only on request. The values
// take the instruction's 128 rows, at which it has its full rate.

#issuer = #mla_tile.role<"issuer", warps = 1, steps = [score lead 1 depth 2, accumulate]>
#loader = #mla_tile.role<"loader", warps = 2, steps = [query, locate depth 2, gather depth 2 in boxes, index lead 1]>
#softmax = #mla_tile.role<"softmax", warps = 4, steps = [
  mask, softmax.max to [rescale], softmax.weights, round, rescale, softmax.sum,
  normalize to [output], output, statistics]>
// With few heads the keys take the rows too, so the scores change layout.
#transposing_softmax = #mla_tile.role<"softmax", warps = 4, steps = [
  mask.keys, mask.scores to [softmax], softmax.max to [rescale], softmax.weights, round, rescale, softmax.sum,
  normalize to [output], output, statistics]>

// Encoded rows take eight warps to decode. Roles trade registers four warps at a
// time, so the issuer then has three idle ones.
#decoder = #mla_tile.role<"loader", warps = 8, registers = 128, steps = [
  query, locate lead 1 depth 4, index lead 2, await gather, gather lead 1 depth 2]>
#lean_decoder = #mla_tile.role<"loader", warps = 8, registers = 112, steps = [
  query, locate lead 1 depth 4, index lead 2, await gather, gather lead 1 depth 2]>
#lean_issuer = #mla_tile.role<"issuer", warps = 4, registers = 40, steps = [score lead 1 depth 2, accumulate]>
#rich_softmax = #mla_tile.role<"softmax", warps = 4, registers = 248, steps = [
  mask, softmax.max to [rescale], softmax.weights, round, rescale, softmax.sum,
  normalize to [output], output, statistics]>
#rich_transposing_softmax = #mla_tile.role<"softmax", warps = 4, registers = 200, steps = [
  mask.keys, mask.scores to [softmax], softmax.max to [rescale], softmax.weights, round, rescale, softmax.sum,
  normalize to [output], output, statistics]>

#narrow = #mla_tile.schedule<
  heads = 16, tokens = 64, resident = 1, slack = 3, split = [left, right], swap = [score, accumulate],
  issue = [score, accumulate], roles = [#rich_transposing_softmax, #decoder, #lean_issuer]>
mla_tile.preset "tensor-memory" needs ["tensor_memory"] {encoded, max_heads = 16, min_value_width = 128} = #narrow
mla_tile.preset "tensor-memory" needs ["tensor_memory"] {encoded, min_value_width = 128, max_value_width = 512} = <
  heads = 64, tokens = 64, resident = 1, slack = 3, split = [left, right], swap = [accumulate],
  issue = [score, accumulate], roles = [#rich_softmax, #lean_decoder, #lean_issuer]>
mla_tile.preset "tensor-memory" needs ["tensor_memory"] {encoded, min_value_width = 576} = #narrow
mla_tile.preset "tensor-memory" needs ["tensor_memory"] {encoded} = <
  heads = 32, tokens = 64, resident = 1, slack = 3, swap = [score, accumulate], issue = [score, accumulate],
  roles = [#rich_transposing_softmax, #decoder, #lean_issuer]>

mla_tile.preset "tensor-memory" needs ["tensor_memory"] {max_heads = 16} = <
  heads = 16, tokens = 64, resident = 1, slack = 3, swap = [score, accumulate], issue = [score, accumulate],
  roles = [#transposing_softmax, #loader, #issuer]>
mla_tile.preset "tensor-memory" needs ["tensor_memory"] {max_value_width = 256} = <
  heads = 64, tokens = 64, resident = 1, slack = 3, swap = [accumulate], issue = [score, accumulate],
  roles = [#softmax, #loader, #issuer]>
// Registers hold half of the output at a time.
mla_tile.preset "tensor-memory" needs ["tensor_memory"] {max_value_width = 512} = <
  heads = 64, tokens = 64, resident = 1, slack = 3, split = [left, right], swap = [accumulate],
  issue = [score, accumulate], roles = [#softmax, #loader, #issuer]>
mla_tile.preset "tensor-memory" needs ["tensor_memory"] = <
  heads = 32, tokens = 64, resident = 1, slack = 3, swap = [score, accumulate], issue = [score, accumulate],
  roles = [#transposing_softmax, #loader, #issuer]>

//===- Index scores -------------------------------------------------------===//

#scorer = #mla_tile.role<"issuer", warps = 1, steps = [score depth 3]>
#folder = #mla_tile.role<"consumer", warps = 8, steps = [weights, fold, output]>
#reducer = #mla_tile.role<"consumer", warps = 4, steps = [reduce, output]>
#key_decoder = #mla_tile.role<"loader", warps = 4, steps = [
  query, locate.keys lead 1, locate.columns lead 1 depth 4, index lead 2, gather lead 1 depth 3, await gather.keys]>
#copier = #mla_tile.role<"loader", warps = 2, steps = [
  query, locate.keys, locate.columns depth 4, gather depth 4, index lead 1]>
#code_copier = #mla_tile.role<"loader", warps = 2, steps = [
  query, locate.keys, locate.columns depth 4, gather.keys depth 4 in boxes, gather.scales depth 4, index lead 1]>
#box_copier = #mla_tile.role<"loader", warps = 2, steps = [
  query, locate.keys, locate.columns depth 4, gather depth 4 in boxes, index lead 1]>

mla_tile.preset "tensor-memory" for token_scores needs ["tensor_memory"] {max_key_bytes = 256}
    each {max_heads = [32, 64], queries = [4, 2]} = <
  heads = 128, tokens = 128, resident = 1, factors = scaled, swap = [score], issue = [score],
  roles = [#folder, #code_copier, #scorer]>
mla_tile.preset "tensor-memory" for token_scores needs ["tensor_memory"] {max_heads = 128, max_key_bytes = 256} = <
  heads = 128, tokens = 128, resident = 1, factors = scaled, swap = [score], issue = [score],
  roles = [<"consumer", warps = 4, steps = [weights, fold, output]>, #code_copier, #scorer]>
mla_tile.preset "tensor-memory" for token_scores needs ["tensor_memory"] {encoded, max_key_bytes = 256}
    each {max_heads = [32, 64], queries = [4, 2]} = <
  heads = 128, tokens = 64, resident = 1, swap = [score], issue = [score], roles = [#folder, #key_decoder, #scorer]>
mla_tile.preset "tensor-memory" for token_scores needs ["tensor_memory"] {encoded, max_key_bytes = 256} = <
  heads = 256, tokens = 64, resident = 1, swap = [score], issue = [score],
  roles = [
    <"consumer", warps = 4, registers = 216, steps = [weights, fold, output]>,
    <"loader", warps = 8, registers = 120, steps = [query, locate.keys, locate.columns depth 4, gather depth 4, index lead 1]>,
    <"issuer", warps = 4, registers = 56, steps = [score depth 2]>]>
mla_tile.preset "tensor-memory" for token_scores needs ["tensor_memory"] {max_key_bytes = 256}
    each {max_heads = [32, 64], queries = [4, 2]} = <
  heads = 128, tokens = 128, resident = 1, swap = [score], issue = [score], roles = [#folder, #box_copier, #scorer]>
mla_tile.preset "tensor-memory" for token_scores needs ["tensor_memory"] {max_key_bytes = 256} = <
  heads = 256, tokens = 64, resident = 1, swap = [score], issue = [score],
  roles = [
    <"consumer", warps = 4, steps = [weights, fold, output]>, #box_copier, <"issuer", warps = 1, steps = [score depth 2]>]>

mla_tile.preset "tensor-memory" for block_scores needs ["tensor_memory"] {max_key_bytes = 256} = <
  heads = 128, tokens = 128, resident = 1, factors = scaled, issue = [score],
  roles = [#reducer, #code_copier, #scorer]>
mla_tile.preset "tensor-memory" for block_scores needs ["tensor_memory"] {encoded, max_key_bytes = 256} = <
  heads = 128, tokens = 128, resident = 1, issue = [score], roles = [#reducer, #copier, #scorer]>
mla_tile.preset "tensor-memory" for block_scores needs ["tensor_memory"] {max_key_bytes = 256} = <
  heads = 128, tokens = 128, resident = 1, issue = [score], roles = [#reducer, #box_copier, #scorer]>
