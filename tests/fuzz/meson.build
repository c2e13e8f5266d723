# All link only the rooms that they need, since the whole library takes minutes to instrument.
npy_dep = declare_dependency(sources: files('../../src/runtime/npy.c'), dependencies: static_deps['engine'])

# tests/fuzz/run links these with libFuzzer. In other builds they are only there for the linters.
fuzz_targets = {
  'model': [static_deps['import'], static_deps['reference']],
  'npy': npy_dep,
}

foreach name, dep : fuzz_targets
  executable('fuzz-' + name, name + '.c',
    dependencies: dep,
    link_args: '-fsanitize=fuzzer',
    build_by_default: false,
  )
endforeach

executable('fuzz-seeds', 'seeds.c', onnx_cases,
  dependencies: [onnx_text_dep, npy_dep, static_deps['import'], static_deps['reference']],
  build_by_default: false,
)

executable('fuzz-settings', 'settings.c', '../vision/fake.c',
  include_directories: '..',
  dependencies: static_deps['vision'],
  link_args: '-fsanitize=fuzzer',
  build_by_default: false,
)
executable('fuzz-meta', 'meta.c',
  objects: plugin.extract_objects('results/mirror.c', 'results/tensors.c', 'results/upstream.c',
    'decode/findings.c', 'results/decoding.c'),
  dependencies: [analytics_dep, gstnn_dep, static_deps['vision']],
  link_args: '-fsanitize=fuzzer',
  build_by_default: false,
)
executable('fuzz-vision-seeds', 'vision-seeds.c', '../vision/frames.c',
  include_directories: '..',
  dependencies: [dependency('gstreamer-check-1.0'), gstnn_dep, static_deps['vision']],
  build_by_default: false,
)
