# A push-pull dye whose gap, by extended Hückel theory, is as narrow as possible while it stays fairly polar.
parameters:
  donor:
    type: molecule
    values:
      methyl: "*C"
      methoxy: "*OC"
      methylthio: "*SC"
      amino: "*N"
      dimethylamino: "*N(C)C"
      morpholino: "*N1CCOCC1"
      pyrrolidino: "*N1CCCC1"
      diphenylamino: "*N(c1ccccc1)c1ccccc1"
  bridge:
    type: molecule
    values:
      benzene: "*c1ccc(*)cc1"
      pyrazine: "*c1cnc(*)cn1"
      furan: "*c1ccc(*)o1"
      thiophene: "*c1ccc(*)s1"
      bithiophene: "*c1ccc(s1)-c1ccc(*)s1"
      naphthalene: "*c1ccc2cc(*)ccc2c1"
      biphenyl: "*c1ccc(cc1)-c1ccc(*)cc1"
      stilbene: "*c1ccc(cc1)/C=C/c1ccc(*)cc1"
      azobenzene: "*c1ccc(cc1)/N=N/c1ccc(*)cc1"
      benzothiadiazole: "*c1ccc(*)c2nsnc12"
  acceptor:
    type: molecule
    values:
      chloro: "*Cl"
      trifluoromethyl: "*C(F)(F)F"
      cyano: "*C#N"
      formyl: "*C=O"
      carboxy: "*C(=O)O"
      nitro: "*[N+](=O)[O-]"
      mesyl: "*S(C)(=O)=O"
      dicyanovinyl: "*C=C(C#N)C#N"
      cyanoacrylic: "*/C=C(\\C#N)C(=O)O"

objectives:
  gap: {goal: minimize, unit: eV}

outcomes:
  logP: {}

constraints:
  - logP <= 3

batch_size: 4
budget: {trials: 40}

evaluate:
  python: dye.py:evaluate
  workers: 2
