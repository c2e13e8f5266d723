gl_fixture_dep = declare_dependency(
  link_with: static_library('gl-fixture', 'fixture.c', dependencies: [gl_dep, harness_dep]),
  dependencies: [gl_dep, harness_dep],
)

gl_kernels = executable('gl-kernels', 'kernels.c', dependencies: gl_fixture_dep)
foreach api : [['gles2', []], ['opengl3', ['-p', '/device']]]
  test('gl-kernels-' + api[0], gl_kernels,
    args: api[1],
    env: {'GST_GL_API': api[0]},
    protocol: 'tap',
    suite: 'gl',
    timeout: 900,
  )
endforeach

test('gl-plan', executable('gl-plan', 'plan.c', dependencies: gl_fixture_dep),
  protocol: 'tap',
  suite: 'gl',
  timeout: 300,
)

test('gl-layouts', executable('gl-layouts', 'layouts.c', dependencies: gl_fixture_dep),
  protocol: 'tap',
  suite: 'gl',
  timeout: 300,
)
