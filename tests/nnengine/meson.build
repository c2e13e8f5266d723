nnengine_test_deps = [nnengine_dep, runtime_dep, fallbacks_dep]
nnengine_support = static_library('nnengine-support', 'support.c', dependencies: nnengine_test_deps)

nnengine_programs = {}
foreach name : ['operators', 'refusals', 'session']
  program = executable(name, name + '.c',
    link_with: nnengine_support,
    dependencies: nnengine_test_deps,
  )
  nnengine_programs += {name: program}
  foreach backend : name == 'refusals' ? ['cpu'] : ['cpu', 'gl']
    test('nnengine-@0@-@1@'.format(name, backend), program,
      args: default_paths[backend], suite: 'nnengine', timeout: 120)
  endforeach
endforeach

test('nnengine-contests',
  executable('contests', 'contests.c',
    link_with: nnengine_support,
    dependencies: [nnengine_test_deps, shared_context_dep],
  ),
  env: posing_as_board,
  suite: ['nnengine', 'threads'],
  timeout: 60,
)

webnn = executable('webnn', 'webnn/main.c', 'webnn/operators.c', 'webnn/tolerance.c',
  link_with: nnengine_support,
  dependencies: nnengine_test_deps,
)
foreach backend : ['cpu', 'gl']
  test('webnn-' + backend, webnn,
    args: [default_paths[backend], shared_folder / 'webnn', files('webnn/known-failures.ini')],
    suite: 'shared',
    timeout: 300,
  )
endforeach
