onnx_cases = files('cases.c')

test('onnx-import',
  executable('onnx-import', 'import.c', onnx_cases, dependencies: [onnx_text_dep, cpu_dep]),
  env: {'G_TEST_SRCDIR': meson.current_source_dir()},
  protocol: 'tap',
  suite: 'onnx',
  timeout: 120,
)
test('onnx-operator-table',
  executable('onnx-operator-table', 'operator-table.c', dependencies: engine_dep),
  args: files('../../docs/operators.md'),
  suite: 'onnx',
)

foreach backend : ['cpu', 'gl']
  test('onnx-conformance-' + backend, python,
    args: [files('conformance.py'), gst_nn, backend],
    suite: 'onnx',
    timeout: 600,
    priority: 1,
  )
endforeach

# In the suite that only CI runs, for its length.
test('onnx-conformance-es30', python,
  args: [files('conformance.py'), gst_nn, 'gl'],
  env: gl_versions['es30'],
  suite: 'shared',
  timeout: 600,
)
