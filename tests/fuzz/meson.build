# tests/fuzz/run links these with libFuzzer. In other builds they are only there for the linters.
fuzz_targets = {
  'model': cpu_dep,
  'npy': runtime_dep,
}

foreach name, dep : fuzz_targets
  executable('fuzz-' + name, name + '.c',
    dependencies: dep,
    link_args: '-fsanitize=fuzzer',
    build_by_default: false,
  )
endforeach

executable('fuzz-seeds', 'seeds.c', onnx_cases,
  dependencies: [onnx_text_dep, runtime_dep],
  build_by_default: false,
)
