export { checkSandbox } from './check-sandbox';
export { isBasic, isReserved, mayBeStored, runnerEnvironment, variableOf } from './environment';
export { installerEnvironment } from './installer-environment';
export { nodeModulesFor } from './npm';
export { RunnerPool } from './pool';
export { LIMITS } from './protocol';
export { pytestFor, pythonFor, pythonInSandbox, pythonWith } from './python';
export { runProgram } from './run-program';
export { emptySkillData } from './skill-data';
