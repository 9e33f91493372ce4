from IPython.core.interactiveshell import InteractiveShell

shell = InteractiveShell.instance()
for cell in [
    "import gpu, cuflame; gpu.attach()",
    "def early():\n    gpu.driver.cuLaunchKernel(*gpu.launch_arguments(30))",
    "with cuflame.profile() as p:\n    early()",
    "def late():\n    gpu.driver.cuLaunchKernel(*gpu.launch_arguments(20))",
    "with cuflame.profile() as p:\n    early(); late()\nprint([row.name for row in p.summary().lines])",
]:
    shell.run_cell(cell, store_history=True).raise_error()
