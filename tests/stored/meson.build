# Files that a release wrote, and that must keep opening. A new version of a format adds a sample.
samples = '-DSAMPLES="@0@"'.format(meson.current_source_dir() / 'samples')

foreach name, parts : {
  'graph': {'dependencies': [nnengine_dep, import_dep]},
  'log': {'sources': ['contents.c', '../log/support.c'], 'dependencies': [harness_deps, json_dep]},
  'metas': {'sources': 'contents.c', 'dependencies': gstnn_dep},
  'sidecars': {'link_with': fake_lib, 'dependencies': vision_dep},
}
  test('stored-' + name,
    executable('stored-' + name, name + '.c', c_args: samples, kwargs: parts),
    env: plugin_env,
    depends: plugin,
  )
endforeach
