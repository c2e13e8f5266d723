# Without the rest of its library, which brings the back ends and takes minutes to instrument.
npy_dep = declare_dependency(sources: files('../../src/runtime/npy.c'), dependencies: engine_dep)

# tests/fuzz/run links these with libFuzzer. In other builds they are only there for the linters.
fuzz_targets = {
  'model': reference_dep,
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
  dependencies: [onnx_text_dep, npy_dep, reference_dep],
  build_by_default: false,
)

executable('fuzz-settings', 'settings.c', '../vision/fake.c',
  include_directories: '..',
  dependencies: vision_dep,
  link_args: '-fsanitize=fuzzer',
  build_by_default: false,
)
executable('fuzz-meta', 'meta.c',
  objects: plugin.extract_objects('common/mirror.c', 'common/tensors.c', 'common/upstream.c',
    'decode/findings.c', 'decoding.c'),
  dependencies: [analytics_dep, gstnn_dep, vision_dep],
  link_args: '-fsanitize=fuzzer',
  build_by_default: false,
)
executable('fuzz-vision-seeds', 'vision-seeds.c', '../vision/frames.c',
  include_directories: '..',
  dependencies: [dependency('gstreamer-check-1.0'), gstnn_dep, vision_dep],
  build_by_default: false,
)
