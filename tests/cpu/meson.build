foreach name : ['frames', 'layouts', 'numbers', 'threads']
  test('cpu-' + name, executable(name, name + '.c', 'compare.c', dependencies: harness_dep),
    protocol: 'tap',
    suite: 'cpu',
    timeout: 120,
  )
endforeach
