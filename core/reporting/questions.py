"""What TRIPOD+AI and CLAIM ask of a model's report, and Candor cannot know."""

QUESTIONS = {
    "users": "Intended users, and their place in the care pathway",
    "setting": "Source of the data, setting and dates",
    "eligibility": "Who was eligible, and how they were chosen",
    "demographics": "Age, sex and other characteristics of the patients",
    "acquisition": "Scanners and acquisition protocols",
    "readers": "Who labelled and outlined the cases, their agreement and blinding",
    "sample-size": "How the size of the study was arrived at",
    "ethics": "Ethical approval, consent and de-identification",
    "registration": "Registration and protocol",
    "involvement": "Patient and public involvement",
    "funding": "Funding and conflicts of interest",
    "availability": "Availability of the data and the model",
    "limitations": "Limitations",
}
