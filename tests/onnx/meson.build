onnx_cases = files('cases.c')

test('onnx-import',
  executable('onnx-import', 'import.c', onnx_cases, dependencies: [onnx_text_dep, cpu_dep]),
  env: {'G_TEST_SRCDIR': meson.current_source_dir()},
  protocol: 'tap',
  suite: 'onnx',
  timeout: 120,
)
test('onnx-operator-table',
  executable('onnx-operator-table', 'operator-table.c', dependencies: static_deps['import']),
  args: files('../../docs/operators.md'),
  suite: 'onnx',
)

foreach backend, path : default_paths
  test('onnx-conformance-' + backend, python,
    args: ['-B', files('conformance.py'), gst_nn, path],
    suite: 'onnx',
    timeout: 600,
    priority: 1,
  )
endforeach

# In the suite that only CI runs, for its length.
test('onnx-conformance-es30', python,
  args: ['-B', files('conformance.py'), gst_nn, 'es-fragment'],
  env: gl_versions['es30'],
  suite: 'shared',
  timeout: 600,
)
