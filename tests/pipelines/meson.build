foreach name : ['Demo', 'Examples']
  test('pipelines-' + name.to_lower(), python,
    args: ['-B', files('scripts.py'), meson.project_build_root(), name],
    env: plugin_env,
    depends: [plugin, swap_example, programs],
    suite: 'nosan',
    timeout: 180,
  )
endforeach

foreach name, part : {'anonymiser': 'Scripted', 'recorder': 'Files'}
  test('pipelines-' + name, python,
    args: ['-B', files(name + '.py'), meson.project_build_root(), part],
    env: plugin_env,
    depends: [plugin, programs],
    suite: 'nosan',
    timeout: 180,
  )
endforeach

test('pipelines-faces', python,
  args: ['-B', files('anonymiser.py'), meson.project_build_root(), 'Faces'],
  env: plugin_env,
  depends: [plugin, programs],
  suite: 'shared',
  timeout: 600,
)
