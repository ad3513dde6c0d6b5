"""The models that predict a word's head and label: XGBoost, a feature tagger and a BiLSTM."""
