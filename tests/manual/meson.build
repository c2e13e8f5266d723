test('manual', python,
  args: ['-B', files('pages.py'), meson.project_build_root()],
  env: plugin_env,
  depends: [plugin, gst_nn],
  suite: 'nosan',
  timeout: 120,
)

test('names', python, args: ['-B', files('names.py'), 'src', 'tools', 'gst'], suite: 'nosan')
