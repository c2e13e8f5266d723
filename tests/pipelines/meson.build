foreach name : ['Demo', 'Examples']
  test('pipelines-' + name.to_lower(), python,
    args: ['-B', files('scripts.py'), meson.project_build_root(), name],
    env: plugin_env,
    depends: plugin,
    suite: 'nosan',
    timeout: 180,
  )
endforeach
