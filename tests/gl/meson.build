gl_fixture_dep = declare_dependency(
  link_with: static_library('gl-fixture', 'fixture.c', 'validator.c',
    include_directories: '..',
    dependencies: [runtime_dep, harness_dep],
  ),
  include_directories: '..',
  dependencies: [runtime_dep, harness_dep],
)

# The least that OpenGL ES 3.1 allows.
gl_minimum_limits = ','.join(
  'max_texture_size=2048', 'max_invocations=128', 'max_shared_bytes=16384', 'max_samplers=16',
  'max_images=4', 'max_buffers=4', 'max_resources=4',
  'max_buffer_bytes=134217728',
)
gl_versions = {
  'es': {'GST_GL_API': 'gles2'},
  'es30': {'GST_GL_API': 'gles2', 'MESA_GLES_VERSION_OVERRIDE': '3.0'},
  'desktop': {'GST_GL_API': 'opengl3'},
  'desktop33': {'GST_GL_API': 'opengl3', 'MESA_GL_VERSION_OVERRIDE': '3.3'},
}

gl_kernels = executable('gl-kernels', 'kernels.c',
  c_args: '-DMINIMUM_LIMITS="@0@"'.format(gl_minimum_limits),
  dependencies: gl_fixture_dep,
)
foreach version, args : {'es': [], 'desktop': ['-p', '/device'], 'desktop33': ['-p', '/unfused']}
  test('gl-kernels-' + version, gl_kernels,
    args: args,
    env: gl_versions[version],
    protocol: 'tap',
    suite: 'gl',
    timeout: 900,
  )
endforeach

gl_plan = executable('gl-plan', 'plan.c', dependencies: gl_fixture_dep)
test('gl-plan', gl_plan,
  protocol: 'tap',
  suite: 'gl',
  timeout: 300,
)

gl_gate = executable('gl-gate', 'gate.c', dependencies: gl_fixture_dep)
foreach version : ['es', 'desktop']
  test('gl-gate-' + version, gl_gate,
    env: gl_versions[version],
    protocol: 'tap',
    suite: version == 'es' ? ['gl', 'threads'] : 'gl',
    timeout: 300,
  )
endforeach

test('gl-layouts', executable('gl-layouts', 'layouts.c', dependencies: gl_fixture_dep),
  protocol: 'tap',
  suite: 'gl',
  timeout: 300,
)

gl_devices = executable('gl-devices', 'devices.c', dependencies: gl_fixture_dep)
gl_frames = executable('gl-frames', 'frames.c', dependencies: gl_fixture_dep)
foreach name, program : {'devices': gl_devices, 'frames': gl_frames}
  foreach version, env : gl_versions
    test('gl-@0@-@1@'.format(name, version), program,
      env: env,
      protocol: 'tap',
      suite: 'gl',
      timeout: 300,
    )
  endforeach
endforeach

# Not a test: it shows a fault of Mesa 22.3's, with none of our code.
executable('llvmpipe-race', 'llvmpipe-race.c',
  dependencies: [dependency('egl'), dependency('glesv2'), dependency('threads')],
)
