foreach name : [
  'attention', 'frames', 'layouts', 'numbers', 'quantized', 'recurrent', 'tail', 'threads', 'twins',
]
  test('cpu-' + name, executable(name, name + '.c', 'compare.c', dependencies: harness_dep),
    protocol: 'tap',
    suite: name in ['quantized', 'threads', 'twins'] ? ['cpu', 'threads'] : 'cpu',
    timeout: 120,
  )
endforeach
