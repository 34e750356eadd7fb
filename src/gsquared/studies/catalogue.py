"""Studies by name. Each is a module of `experiments/`, imported when it is run."""

STUDIES = {
    "consistency": "The error of G-squared as n grows",
    "power": "Power against strength, for eight shapes",
    "sample-size": "Mean power against n",
    "equitability": "Whether equal strength scores equally, as bands and heat maps",
    "penalty": "Fixed and automatic penalties, and when G2m is just R-squared",
    "timing": "What one data set costs each measure",
    "cdc-power": "CDC's power for two variables, and for non-additive sets",
    "cdc-null": "CDC, ACE and RDC on independent data",
    "robustness": "Skew, heavy tails, outliers, counts and zeros",
    "adaptive": "The adaptive test against every other measure, on curves, patterns and sets",
}
