foreach name : ['frames', 'layouts', 'numbers', 'threads']
  test('cpu-' + name, executable(name, name + '.c', 'compare.c', dependencies: cpu_dep),
    protocol: 'tap',
    suite: 'cpu',
  )
endforeach
