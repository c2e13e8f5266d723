harness_dep = declare_dependency(
  link_with: static_library('harness',
    'harness/attention.c', 'harness/harness.c', 'harness/quantized.c',
    'harness/random-graph.c', 'harness/scenes.c',
    dependencies: [cpu_dep, fallbacks_dep],
  ),
  include_directories: 'harness',
  dependencies: cpu_dep,
)

foreach name : ['kernels', 'plan']
  test('engine-' + name, executable(name, name + '.c', dependencies: harness_dep),
    protocol: 'tap',
    suite: 'engine',
    timeout: 300,
  )
endforeach
