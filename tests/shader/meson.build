test('shader-plan', executable('shader-plan', 'plan.c', dependencies: [shader_dep, harness_dep]),
  protocol: 'tap',
  suite: 'engine',
)
