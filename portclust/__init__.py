"""portclust"""
