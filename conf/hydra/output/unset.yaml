# @package hydra
# Unless one of these is set, a folder's name follows from the settings, so that the same command resumes.
run:
  dir: ""
sweep:
  dir: ""
