test('gst-nn', python,
  args: [files('cli.py'), gst_nn, meson.project_source_root() / 'data/qr-detector.onnx'],
  suite: 'tools',
  timeout: 120,
)

foreach backend : ['cpu', 'gl']
  foreach set : ['cases', 'models']
    test('shared-@0@-@1@'.format(set, backend), find_program('test-folders'),
      args: [gst_nn, backend, shared_folder / set],
      suite: 'shared',
      timeout: 300,
      priority: 1,
    )
  endforeach
endforeach
