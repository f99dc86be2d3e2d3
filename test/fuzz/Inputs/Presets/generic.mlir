module {
  "mla_tile.preset"() <{name = "a", needs = ["host"], purpose = 2 : i32, max_heads = 8 : i64,
    schedule = #mla_tile.schedule<heads = 16, tokens = 32>}> : () -> ()
}
